{ %STDOUT }
program sanity_stdout_01;
begin
  WriteLn('right':8, 3.14159:8:2);
  WriteLn(StdErr, 'on the side');
end.
