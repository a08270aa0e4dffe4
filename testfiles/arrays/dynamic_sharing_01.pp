program dynamic_sharing_01;
{$mode objfpc}
var
  original, shared, copied: array of Integer;
begin
  original := [1, 2, 3];
  shared := original;
  copied := Copy(original);
  original[0] := 9;
  if shared[0] <> 9 then Halt(1);
  if copied[0] <> 1 then Halt(2);
  SetLength(shared, 4);
  shared[1] := 8;
  if (original[1] <> 2) or (shared[3] <> 0) then Halt(3);
end.
