{ %XFAIL="no anonymous functions before 3.3.1" %MAXVERSION=3.2.99 }
program sanity_xfail_01;
{$mode delphi}{$modeswitch functionreferences}{$modeswitch anonymousfunctions}
type
  TAction = reference to procedure;
var
  action: TAction;
begin
  action := procedure begin Halt(0); end;
  action();
  Halt(1);
end.
