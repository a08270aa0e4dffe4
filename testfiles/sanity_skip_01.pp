{ %SKIP="it shows how a skip is reported" }
program sanity_skip_01;
begin
  Halt(1);
end.
