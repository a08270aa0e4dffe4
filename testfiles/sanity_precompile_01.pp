{ %PRECOMPILE=usanity_inline.pas The body of Twice has to survive the trip through the .ppu. }
program sanity_precompile_01;
uses usanity_inline;
begin
  if Twice(21) <> 42 then Halt(1);
end.
