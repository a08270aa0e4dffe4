program short_circuit_01;

function Say(name: Char; value: Boolean): Boolean;
begin
  WriteLn('asked ', name);
  Say := value;
end;

begin
  // CHECK: asked a
  // CHECK-NEXT: asked c
  // CHECK-NOT: asked {{[bd]}}
  if Say('a', False) and Say('b', True) then Halt(1);
  if not (Say('c', True) or Say('d', True)) then Halt(2);
end.
