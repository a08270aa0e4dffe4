{ The compiler must reject this file, with the error that the annotation gives. }
program rejected;
var
  count: Integer;
begin
  count := 'ten'; //~ ERROR Incompatible types
end.
