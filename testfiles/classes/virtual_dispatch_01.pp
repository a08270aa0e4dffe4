program virtual_dispatch_01;
{$mode objfpc}
type
  TBase = class
    function Value: Integer; virtual;
  end;
  TDerived = class(TBase)
    function Value: Integer; override;
  end;

function TBase.Value: Integer; begin Result := 1; end;
function TDerived.Value: Integer; begin Result := inherited Value + 10; end;

var
  kind: class of TBase;
  item: TBase;
begin
  kind := TDerived;
  item := kind.Create;
  if item.Value <> 11 then Halt(1);
  if not (item is TDerived) then Halt(2);
  item.Free;
end.
