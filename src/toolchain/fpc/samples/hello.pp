{ %STDOUT_HAS="sum 55" }
program hello;
{$mode objfpc}
var
  i, sum: Integer;
begin
  sum := 0;
  for i := 1 to 10 do
    sum := sum + i;
  WriteLn('sum ', sum);
  // Any exit code but 0 fails the test, and the log shows which.
  if sum <> 55 then Halt(1);
end.
