{ %SERIAL It takes much memory, so it runs while no other test does. }
program sanity_serial_01;
{$mode objfpc}
var
  block: array of Byte;
begin
  SetLength(block, 64 * 1024 * 1024);
  if block[High(block)] <> 0 then Halt(1);
end.
