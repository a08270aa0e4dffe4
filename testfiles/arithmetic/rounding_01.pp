program rounding_01;
var
  half: Double;
begin
  half := 0.5;
  if Round(2 + half) <> 2 then Halt(1);
  if Round(3 + half) <> 4 then Halt(2);
  if Trunc(-1 - half) <> -1 then Halt(3);
end.
