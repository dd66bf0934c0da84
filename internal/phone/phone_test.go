package phone

import "testing"

func TestMaskLeavesTheLastFourDigits(t *testing.T) {
	for number, want := range map[string]string{
		"13800001234": "*1234", "+33 6 12 34 56 78": "*5678", "13800001234 (mum)": "*1234", "1234": "*", "none": "*", "": "",
	} {
		if got := Mask(number, "*"); got != want {
			t.Errorf("%q: got %q, want %q", number, got, want)
		}
	}
}
