package slices

import "testing"

func TestAppendSharesSpareCapacity(t *testing.T) {
	base := make([]int, 1, 2)
	grown := append(base, 7)
	grown[0] = 5
	if base[0] != 5 {
		t.Errorf("base[0] = %d, want 5", base[0])
	}
}

func TestCopy(t *testing.T) {
	t.Run("stops at the shorter", func(t *testing.T) {
		if n := copy(make([]int, 2), []int{1, 2, 3}); n != 2 {
			t.Errorf("copied %d, want 2", n)
		}
	})
}
