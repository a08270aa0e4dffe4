{ %RESULT=217 }
program unhandled_01;
{$mode objfpc}
uses SysUtils;
begin
  raise Exception.Create('nobody catches this');
end.
