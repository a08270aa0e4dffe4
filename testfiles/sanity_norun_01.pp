{ %NORUN It would fail if it ran. }
program sanity_norun_01;
begin
  Halt(1);
end.
