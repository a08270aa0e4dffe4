{ %ARGS="one 'two words'" %STDIN=sanity_numbers.txt %ENV=GREETING=hello }
program sanity_inputs_01;
{$mode objfpc}
uses SysUtils;
var
  a, b: Integer;
begin
  if (ParamCount <> 2) or (ParamStr(2) <> 'two words') then Halt(1);
  ReadLn(a, b);
  if a + b <> 42 then Halt(2);
  if GetEnvironmentVariable('GREETING') <> 'hello' then Halt(3);
end.
