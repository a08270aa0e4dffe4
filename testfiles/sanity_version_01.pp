{ %VERSION=3.0 %MAXVERSION=3.99 }
program sanity_version_01;
begin
  {$if FPC_VERSION <> 3} Halt(1); {$endif}
end.
