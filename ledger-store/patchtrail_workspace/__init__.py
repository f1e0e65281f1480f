"""Git objects, trees and folders, and the writes to a user's checkout."""
