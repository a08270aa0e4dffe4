{ %ERROR="Duplicate identifier" }
program sanity_error_01;
var
  twin: Integer;
  twin: Char;
begin
end.
