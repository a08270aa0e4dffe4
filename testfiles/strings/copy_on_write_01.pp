program copy_on_write_01;
var
  first, second: AnsiString;
begin
  first := StringOfChar('a', 3);
  second := first;
  if Pointer(first) <> Pointer(second) then Halt(1);
  second[1] := 'b';
  if (first <> 'aaa') or (second <> 'baa') then Halt(2);
end.
