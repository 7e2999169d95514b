// Package internal is the module for code that services share and that is no part of the released Go API.
package internal
