program interface_lifetime_01;
{$mode objfpc}
type
  TTracked = class(TInterfacedObject)
    destructor Destroy; override;
  end;

var
  destroyed: Integer = 0;

destructor TTracked.Destroy;
begin
  Inc(destroyed);
  inherited;
end;

procedure Use;
var
  first, second: IUnknown;
begin
  first := TTracked.Create;
  second := first;
  first := nil;
  if destroyed <> 0 then Halt(1);
end;

begin
  Use;
  if destroyed <> 1 then Halt(2);
end.
