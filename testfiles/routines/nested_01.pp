program nested_01;
{$mode objfpc}

function Triangle(n: Integer): Integer;
var
  total: Integer = 0;

  procedure Add(k: Integer);
  begin
    Inc(total, k);
    if k < n then Add(k + 1);
  end;

begin
  Add(1);
  Result := total;
end;

begin
  if Triangle(10) <> 55 then Halt(1);
end.
