// ${generated_comment}
// The generator needs this template; the example does not use what it makes.
