{ %OPT=-Cr %RESULT=201 }
program range_check_01;
var
  values: array[1..3] of Byte;
  index: Integer;
begin
  index := 4 + ParamCount;
  values[index] := 1;
end.
