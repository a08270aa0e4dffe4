program overloads_01;
{$mode objfpc}

function Pick(n: LongInt; bonus: Integer = 0): Integer; begin Result := 1 + bonus; end;
function Pick(x: Double): Integer; begin Result := 2; end;
function Pick(c: Char): Integer; begin Result := 3; end;

begin
  if Pick(Byte(1)) <> 1 then Halt(1);
  if Pick(1, 10) <> 11 then Halt(2);
  if Pick(1.5) <> 2 then Halt(3);
  if Pick('x') <> 3 then Halt(4);
end.
