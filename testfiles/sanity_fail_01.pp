{ %FAIL }
program sanity_fail_01;
begin
  undeclared := 1;
end.
