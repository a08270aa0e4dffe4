{ %STDOUT_HAS="TRUE, then FALSE" %STDOUT_LACKS=unreachable }
program sanity_stdout_has_01;
begin
  WriteLn(1 < 2, ', then ', 2 < 1);
  if ParamCount > 0 then WriteLn('unreachable');
end.
