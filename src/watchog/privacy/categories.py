"""The categories of personal data, and what each built-in type says about a column."""

CATEGORIES = (
    *("name", "contact", "location", "birth", "government_id", "financial", "credential"),
    *("health", "demographic", "employment", "online"),
)


def _by_type(**types: str) -> dict[str, str]:
    return {name: category for category, names in types.items() for name in names.split()}


ALWAYS_PERSONAL = _by_type(
    name="person_name given_name middle_name family_name name_suffix honorific",
    contact="email",
    birth="birth_date",
    government_id="national_id passport_number drivers_license",
    financial="card_number card_security_code card_expiry",
    credential="password password_hash api_key",
    health="blood_type",
    demographic="ethnicity marital_status",
)
"""The category of each type that is personal in any table."""

SOMETIMES_PERSONAL = _by_type(
    contact="phone_number",
    location="address street_address address_line_2 house_number postal_code neighborhood city "
    "county state country coordinates latitude longitude",
    birth="age",
    government_id="tax_id license_plate vin",
    financial="salary iban account_number bank_code",
    health="medical_condition medical_code medication weight length",
    demographic="gender nationality religion education_level language political_party",
    employment="job_title department organization",
    online="username ip_address mac_address device_id session_id user_agent",
)
"""The same for the types that are personal where they describe people."""

USUALLY_PERSONAL = (
    *("phone_number", "iban", "salary", "age", "gender", "nationality", "religion", "username"),
)
"""Those of them that are worth a look in any table."""

FREE_TEXT = ("description", "comment")
MAY_HIDE_NAMES = ("organization", "name", "person_name")
"""A column of customers often has people among its firms."""
MEDICAL = ("medication", "medical_condition", "medical_code")
BOOKKEEPING = ("identifier", "uuid", "timestamp", "boolean")
"""What every kind of record has, so that it says little of whom a table is about."""
