{ %CPU=x86_64,aarch64 %SKIPCPU=i386 }
program sanity_cpu_01;
begin
  if SizeOf(Pointer) <> 8 then Halt(1);
end.
