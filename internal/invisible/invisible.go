// Package invisible finds the characters that copying from a web page or a spreadsheet leaves in a name unseen.
package invisible

import "unicode"

// Is holds for a character that shows as nothing, or as a plain space without being one.
func Is(r rune) bool {
	return r != ' ' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Find returns the first such character of a text.
func Find(text string) (_ rune, found bool) {
	for _, r := range text {
		if Is(r) {
			return r, true
		}
	}
	return 0, false
}
