{ %RESULT=7 }
program sanity_result_01;
begin
  ExitCode := 7;
end.
