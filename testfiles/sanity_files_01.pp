{ %FILES=sanity_numbers.txt It erases its own copy, so the next run finds the file again. }
program sanity_files_01;
var
  numbers: Text;
  first: Integer;
begin
  Assign(numbers, 'sanity_numbers.txt');
  Reset(numbers);
  Read(numbers, first);
  Close(numbers);
  Erase(numbers);
  if first <> 40 then Halt(1);
end.
