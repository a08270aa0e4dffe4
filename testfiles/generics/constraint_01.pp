{ %ERROR="class type expected" }
program constraint_01;
{$mode objfpc}
type
  generic TOwner<T: class> = class end;
  TWrong = specialize TOwner<Integer>;
begin
end.
