program properties_01;
{$mode objfpc}
type
  TSquares = class
    function Get(index: Integer): Integer;
    property Items[index: Integer]: Integer read Get; default;
    property Nine: Integer index 3 read Get;
  end;

function TSquares.Get(index: Integer): Integer;
begin
  Result := index * index;
end;

var
  squares: TSquares;
begin
  squares := TSquares.Create;
  if squares[5] <> 25 then Halt(1);
  if squares.Nine <> 9 then Halt(2);
  squares.Free;
end.
