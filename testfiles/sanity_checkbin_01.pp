{ %CHECKBIN_HAS=kept-by-the-linker %CHECKBIN_LACKS=dropped-by-the-linker }
program sanity_checkbin_01;

procedure Unused;
begin
  WriteLn('dropped-by-the-linker');
end;

begin
  WriteLn('kept-by-the-linker');
end.
