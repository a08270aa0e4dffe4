program algebra_01;
var
  small, odd: set of 0..200;
begin
  small := [0..4];
  odd := [1, 3, 199];
  if small * odd <> [1, 3] then Halt(1);
  if small - odd <> [0, 2, 4] then Halt(2);
  if small >< odd <> [0, 2, 4, 199] then Halt(3);
  if not (small <= small + odd) then Halt(4);
end.
