{ %OPT="-dFIRST -dSECOND" }
program sanity_opt_01;
begin
  {$ifndef FIRST} Halt(1); {$endif}
  {$ifndef SECOND} Halt(2); {$endif}
end.
