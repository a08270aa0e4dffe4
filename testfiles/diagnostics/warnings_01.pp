{ %NORUN }
program warnings_01;

procedure Careless(ignored: Integer); //~ HINT Parameter "ignored" not used
var
  unset: Integer;
  spare: Integer; //~ NOTE not used
begin
  WriteLn(unset); //~ WARNING does not seem to be initialized
end;

begin
  Careless(1);
end.
