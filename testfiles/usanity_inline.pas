unit usanity_inline;
{$mode objfpc}{$inline on}
interface

function Twice(n: Integer): Integer; inline;

implementation

function Twice(n: Integer): Integer;
begin
  Result := n + n;
end;

end.
