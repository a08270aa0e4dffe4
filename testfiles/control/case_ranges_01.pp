program case_ranges_01;
{$mode objfpc}

function Kind(c: Char): Integer;
begin
  case c of
    '0'..'9': Result := 1;
    'a'..'z', '_': Result := 2;
  else
    Result := 0;
  end;
end;

begin
  if (Kind('0') <> 1) or (Kind('9') <> 1) then Halt(1);
  if (Kind('_') <> 2) or (Kind('z') <> 2) then Halt(2);
  if (Kind('/') <> 0) or (Kind(':') <> 0) then Halt(3);
end.
