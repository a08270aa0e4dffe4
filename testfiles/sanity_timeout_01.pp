{ %TIMEOUT=60 }
program sanity_timeout_01;
{$mode objfpc}
uses SysUtils;
var
  before: QWord;
begin
  before := GetTickCount64;
  Sleep(20);
  if GetTickCount64 = before then Halt(1);
end.
