program strict_private_01;
{$mode objfpc}
type
  TVault = class
  strict private
    secret: Integer;
  end;
begin
  TVault.Create.secret := 1; //~ ERROR no member "secret"
end.
