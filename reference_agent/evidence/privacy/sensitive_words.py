"""The words for pay, health, belief, ethnicity, politics, sexuality and criminal records.

They are written as in `vocabulary.py`. `sensitive.py` has the rules that use them.
"""

PAY = """
    salary wage payslip paycheck remuneration base_pay basic_pay gross_pay net_pay annual_pay monthly_pay
    hourly_pay total_pay overtime_pay take_home pay_rate pay_grade pay_band severance jahresgehalt
    monatsgehalt bruttogehalt nettogehalt grundgehalt bruttolohn nettolohn stundenlohn lohn salaire salario
    sueldo remuneracion remuneracao stipendio retribuzione salaris brutoloon nettoloon uurloon wynagrodzenie
    pensja manadslon arslon palkka mzda fizetes maas salariu gaji зарплат оклад заработн 給与 給料 年収 月給
    賃金 工资 薪资 薪水 薪酬 年薪 급여 연봉 월급 راتب משכורת μισθο เงินเดือน tien_luong muc_luong
"""
# In any table but a list of codes.
ANYWHERE = """
    diagnosis diagnoses diagnose diagnostico diagnosi diagnoza diagnoosi diagnoz icd medical_condition
    health_condition chronic_condition medical_history mental_health hiv blood_type blood_group blood_pressure
    cause_death pregnancy pregnant comorbidity krankheit erkrankung blutgruppe schwerbehinderung maladie
    groupe_sanguin enfermedad grupo_sanguineo doenca malattia ziekte choroba sjukdom sygdom sairaus betegseg
    hastalik teshis penyakit диагноз заболеван 診断 病名 疾患 既往 血液型 诊断 疾病 病史 血型 진단 질병 병명
    religion religious religiao religione religie religia konfession glaubensbekenntnis geloof wyznanie
    uskonto nabozenstvi vallas agama ton_giao религи вероисповед 宗教 信仰 종교 ديانة θρησκε ศาสนา ethnicity
    ethnic ethnie ethnique etnia etnica etnico etnicidad etniciteit etnicitet etnik ethnizitat racial caste
    dan_toc национальност этнич 民族 人種 种族 인종 민족 political_party political_affiliation political_view
    political_opinion political_leaning party_affiliation party_preference voted_for trade_union union_member
    union_membership parteizugehorigkeit gewerkschaft parti_politique opinion_politique partido_politico
    afiliacion_politica partito_politico politieke_voorkeur партийност 支持政党 政治面貌 정치성향 sexual
    sexuality sexuelle_orientierung orientation_sexuelle orientamento_sessuale seksuele_geaardheid geaardheid
    orientacja_seksualna gender_identity transgender lgbt lgbtq сексуальн 性的指向 性取向 성적지향 criminal
    felony misdemeanor misdemeanour prior_conviction prior_arrest vorstrafe vorbestraft fuhrungszeugnis
    casier_judiciaire antecedentes_penales antecedentes_criminais precedenti_penali strafblad karalnosc sabika
    судимост 前科 犯罪歴 犯罪记录 전과
"""
# In a table about individuals, such as one with a `patient_id`.
OF_INDIVIDUALS = """
    income earning bonus compensation commission gehalt einkommen entgelt verdienst revenu ingreso renda
    reddito inkomen loon dochod inkomst доход 所得 収入 收入 소득 hourly_rate disease illness disorder symptom
    medication medicine prescription allergy allergen disability impairment therapy vaccine vaccination
    immunization immunisation diabetes diabetic cancer tumor tumour smoker smoking bmi cholesterol glucose
    sick_leave sick_day befund medikament allergie behinderung handicap medicament medicamento alergia
    discapacidad deficiencia disabilita аллерг инвалид アレルギー 过敏 残疾 장애 faith belief denomination
    conviction offence offense arrest crime parole probation straftat delit delito reato
"""
# These also have other meanings, so they must be all that the name says.
OF_INDIVIDUALS_ALONE = """
    pay payroll health_status race raza raca razza rasa раса condition health drug dx weight height gewicht
    party partei parti partido partito politics political vote orientation church
"""
# A table with such a name holds records of a kind that is sensitive, if it is about individuals.
RECORDS = """
    condition procedure observation measurement lab lab_result test_result vital drug encounter careplan
    care_plan treatment imaging specimen death incident sentence
"""
PAY_RECORDS = "pay payroll gehalter lohne nomina folha_pagamento busta_paga paie"
# The columns of such a table that say what was found or done.
FINDINGS = """
    code cd description desc name label display text value result finding reason cause concept type category
    kind severity stage charge
"""
# Beside a term, these say that the column is about it and does not hold it.
BESIDE = """
    currency frequency freq period unit date day month year time count cnt num version system format scheme
    seq sequence priority rank by run batch provider center centre account tax_rate
"""
# People of whom records are kept. A shop's customers are not among them: what they buy is no record of them.
INDIVIDUALS = """
    patient pat person people subject individual employee emp staff worker personnel student pupil applicant
    candidate inmate defendant offender respondent participant resident citizen voter beneficiary insured
    borrower member mitarbeiter patienten salarie empleado paciente funcionario dipendente paziente medewerker
    pracownik сотрудник пациент 患者 社員 従業員 员工
"""
CODE_TABLES = "code type kind category lookup lkp ref reference dictionary dict list vocabulary catalog dim"

# Values, in any column of a table of people or about individuals.
VALUES = """
    hiv hepatitis diabetes diabetic cancer leukemia leukaemia asthma epilepsy dementia schizophrenia bipolar
    depression hypertension pregnant autism adhd catholic protestant muslim islam jewish judaism hindu
    buddhist sikh atheist agnostic christianity mormon katholisch evangelisch catholique musulman catolico
    hispanic latino caucasian heterosexual homosexual bisexual gay lesbian transgender democrat republican
    felony misdemeanor burglary
"""
