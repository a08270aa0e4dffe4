{ %OPT=-Co %RESULT=215 }
program overflow_check_01;
var
  n: Int64;
begin
  n := High(Int64) - ParamCount;
  n := n + 1;
end.
