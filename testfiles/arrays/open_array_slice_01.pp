program open_array_slice_01;
{$mode objfpc}

function Sum(const values: array of Integer): Integer;
var
  value: Integer;
begin
  Result := 0;
  for value in values do Inc(Result, value);
end;

const
  Primes: array[5..9] of Integer = (2, 3, 5, 7, 11);
begin
  if Sum(Primes) <> 28 then Halt(1);
  if Sum(Primes[6..7]) <> 8 then Halt(2);
  if Sum([]) <> 0 then Halt(3);
end.
