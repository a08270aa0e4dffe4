program layout_01;
type
  TTight = packed record tag: Byte; value: LongWord; end;
  TBits = bitpacked record low, high: 0..15; end;
  TEither = record
    case Boolean of
      False: (whole: Word);
      True: (halves: array[0..1] of Byte);
  end;
var
  either: TEither;
begin
  if SizeOf(TTight) <> 5 then Halt(1);
  if SizeOf(TBits) <> 1 then Halt(2);
  either.whole := NtoLE(Word($1234));
  if either.halves[0] <> $34 then Halt(3);
end.
