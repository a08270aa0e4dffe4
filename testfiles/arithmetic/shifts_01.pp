program shifts_01;
var
  wide: QWord;
  signed: LongInt;
begin
  wide := 1; signed := -16;
  if wide shl 63 shr 62 <> 2 then Halt(1);
  if SarLongint(signed, 2) <> -4 then Halt(2);
  if RolByte($81, 1) <> 3 then Halt(3);
end.
