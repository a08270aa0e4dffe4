{ %TARGET=linux,darwin,freebsd %SKIPTARGET=win32,win64 }
program sanity_target_01;
begin
  if DirectorySeparator <> '/' then Halt(1);
end.
