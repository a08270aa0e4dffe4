program loop_bounds_01;
var
  i: Byte;
  limit, turns: Integer;
begin
  turns := 0;
  for i := 250 to 255 do Inc(turns);
  if turns <> 6 then Halt(1);
  // The limit is read once.
  limit := 3; turns := 0;
  for i := 1 to limit do begin Inc(limit); Inc(turns); end;
  if turns <> 3 then Halt(2);
end.
