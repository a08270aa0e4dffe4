program short_truncation_01;
var
  short: string[4];
begin
  short := 'abc';
  short := short + 'def';
  if short <> 'abcd' then Halt(1);
  if Ord(short[0]) <> 4 then Halt(2);
end.
