program div_mod_signs_01;
var
  a, b: LongInt;
begin
  a := -7; b := 2;
  if a div b <> -3 then Halt(1);
  if a mod b <> -1 then Halt(2);
  if (-a) mod (-b) <> 1 then Halt(3);
end.
