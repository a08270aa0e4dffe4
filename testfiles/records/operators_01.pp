program operators_01;
{$mode objfpc}{$modeswitch advancedrecords}
type
  TVector = record
    x, y: Integer;
    class operator + (const a, b: TVector): TVector;
  end;

class operator TVector.+ (const a, b: TVector): TVector;
begin
  Result.x := a.x + b.y;
  Result.y := a.y + b.x;
end;

var
  v: TVector = (x: 1; y: 2);
begin
  // The result must not overwrite an operand that is still needed.
  v := v + v;
  if (v.x <> 3) or (v.y <> 3) then Halt(1);
end.
