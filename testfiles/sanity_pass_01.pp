program sanity_pass_01;
begin
  if 6 * 7 <> 42 then Halt(1);
end.
