program function_01;
{$mode objfpc}{$H+}

generic function Larger<T>(a, b: T): T;
begin
  if a > b then Result := a else Result := b;
end;

begin
  if specialize Larger<Integer>(3, 4) <> 4 then Halt(1);
  if specialize Larger<string>('pear', 'apple') <> 'pear' then Halt(2);
end.
